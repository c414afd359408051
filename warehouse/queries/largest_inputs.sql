-- Which currently timed problems have the most input elements?
SELECT level, problem, CAST(list_sum([list_product(tensor.shape) FOR tensor IN inputs]) AS HUGEINT) AS elements
FROM problems
WHERE inputs IS NOT NULL AND module_digest IN (SELECT module_digest FROM measurements WHERE status = 'current')
ORDER BY elements DESC, level, problem
LIMIT 10;
