-- Stored bytes still have the hash that they are kept under.
SELECT 'the bytes of ' || digest || ' have changed' AS fault
FROM etl_store.blobs
WHERE digest <> 'sha256:' || sha256(content);
