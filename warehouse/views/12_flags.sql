CREATE VIEW flags AS
SELECT measurement_id, 'stale' AS flag, 'The module has changed or gone since this was timed.' AS detail
FROM measurements WHERE is_stale
UNION ALL
SELECT measurement_id, 'noisy', printf('The standard deviation is %.0f%% of the mean.', 100 * std_ns / mean_ns)
FROM measurements WHERE std_ns * 10 > mean_ns
UNION ALL
SELECT measurement_id, 'spike', printf('The slowest trial took %.1f times the mean.', max_ns / mean_ns)
FROM measurements WHERE max_ns > 2 * mean_ns
UNION ALL
SELECT measurement_id, 'mixed_hardware', 'Its file holds timings from more than one GPU model.'
FROM etl_store.timings WHERE is_mixed_hardware
UNION ALL
SELECT
    measurement_id, 'unknown_hardware',
    coalesce(hardware || ' is not in the GPU table. Add it with --hosts-file.', 'No GPU is named. Pass --hardware.')
FROM etl_store.timings WHERE NOT is_known_hardware
UNION ALL
SELECT measurement_id, 'module_missing', 'No module of this name was found. Pass --problems.'
FROM etl_store.timings WHERE module_digest IS NULL
UNION ALL
SELECT measurement_id, 'module_unreadable', unreadable
FROM etl_store.timings WHERE unreadable IS NOT NULL
UNION ALL
SELECT measurement_id, 'precision_unknown', 'It may be fp32 or bf16. Pass --precision.'
FROM etl_store.timings WHERE precision IS NULL;

COMMENT ON VIEW flags IS 'One row per doubt about a measurement.';
COMMENT ON COLUMN flags.measurement_id IS 'Digest of the timing itself. The same across commits, forks, formatting and machines.';
COMMENT ON COLUMN flags.flag IS 'stale, noisy, spike, mixed_hardware, unknown_hardware, module_missing, module_unreadable or precision_unknown.';
COMMENT ON COLUMN flags.detail IS 'The doubt in words.';
