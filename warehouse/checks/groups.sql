-- A group never crosses hosts, GPUs, modules, precisions or timers, and holds each mode once.
SELECT 'group ' || group_id || ' mixes unlike timings or repeats a mode' AS fault
FROM etl_store.timings
GROUP BY group_id
HAVING count(DISTINCT (host, hardware, level, problem, module_digest, precision, timer)) > 1
    OR count(*) FILTER (WHERE is_in_group) <> count(DISTINCT mode);
