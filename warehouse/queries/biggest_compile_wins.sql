-- Where does compiling gain the most?
SELECT host, level, problem, mode, round(speedup_vs_eager, 2) AS speedup
FROM comparisons
WHERE status = 'current' AND eager_status = 'current' AND verdict = 'faster'
ORDER BY speedup_vs_eager DESC
LIMIT 10;
