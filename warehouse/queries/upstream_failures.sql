-- What could KernelBench not time?
SELECT level, problem, count(*) AS failures, list_sort(list(DISTINCT host)) AS hosts
FROM failures
WHERE status <> 'superseded'
GROUP BY ALL
ORDER BY failures DESC, level, problem;
