-- How many current timings carry each flag?
SELECT host, flag, count(*) AS timings
FROM flags
JOIN measurements USING (measurement_id)
WHERE status = 'current'
GROUP BY ALL
ORDER BY host, flag;
