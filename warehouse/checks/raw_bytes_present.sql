-- The bytes of every timing file, module and licence are stored.
WITH wanted AS (
    SELECT blob AS digest, path FROM etl_store.versions
    UNION SELECT blob, path FROM etl_store.refusals
    UNION SELECT digest, path FROM etl_store.module_sets
    UNION SELECT license, 'the licence of ' || source FROM etl_store.refs WHERE license IS NOT NULL
)
SELECT 'no bytes for ' || path AS fault
FROM wanted ANTI JOIN etl_store.blobs USING (digest)
WHERE NOT starts_with(digest, 'unread:');
