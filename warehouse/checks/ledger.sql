-- Each load's entries add up, and no load is missing from the ledger.
SELECT 'load ' || load_id || ' does not add up' AS fault
FROM etl_store.loads
WHERE entries <> new + unchanged + failed + rejected
UNION ALL
SELECT 'the ledger has gaps' FROM etl_store.loads HAVING count(*) <> coalesce(max(load_id), 0);
