-- Every measurement has 0 < min <= mean <= max, std >= 0 and at least one trial.
SELECT external_id || ' has impossible statistics' AS fault
FROM measurements
WHERE NOT (0 < min_ns AND min_ns <= mean_ns AND mean_ns <= max_ns AND std_ns >= 0 AND trials > 0);
