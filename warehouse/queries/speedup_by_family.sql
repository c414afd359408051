-- Which kinds of operation gain from torch.compile?
SELECT c.host, m.family, c.precision, count(*) AS pairs, round(exp(avg(ln(c.speedup_vs_eager))), 2) AS geomean
FROM comparisons AS c
JOIN measurements AS m USING (measurement_id)
WHERE c.status = 'current' AND c.eager_status = 'current' AND c.mode = 'torch-compile-inductor'
GROUP BY ALL
ORDER BY c.host, geomean DESC, m.family;
