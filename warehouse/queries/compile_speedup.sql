-- Does torch.compile help, by host and level?
SELECT host, level, precision, round(geomean_speedup, 2) AS geomean, faster, slower, tie
FROM speedups
WHERE mode = 'torch-compile-inductor'
ORDER BY host, level, precision;
