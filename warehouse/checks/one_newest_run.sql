-- A published measurement has exactly one newest run.
SELECT measurement_id || ' has ' || count(*) FILTER (WHERE is_newest) || ' newest runs' AS fault
FROM etl_store.runs
GROUP BY measurement_id
HAVING count(*) FILTER (WHERE is_newest) <> 1;
