CREATE VIEW best_baselines AS
SELECT
    group_id, host, hardware, level, problem, precision, mode, measurement_id, status, is_stale, mean_ns,
    speedup_vs_eager, verdict
FROM comparisons
WHERE status <> 'superseded'
QUALIFY row_number() OVER (PARTITION BY host, group_id ORDER BY mean_ns, mode <> 'torch', mode) = 1;

COMMENT ON VIEW best_baselines IS 'Which baseline to beat: the fastest mode of each group, without superseded timings.';
COMMENT ON COLUMN best_baselines.group_id IS 'Same host, hardware, level, problem, module, precision and timer.';
COMMENT ON COLUMN best_baselines.host IS 'The machine, by the name of its folder or by --host.';
COMMENT ON COLUMN best_baselines.hardware IS 'The GPU that the entry names, else the declared one.';
COMMENT ON COLUMN best_baselines.level IS 'KernelBench''s level, such as level1.';
COMMENT ON COLUMN best_baselines.problem IS 'The problem''s file name.';
COMMENT ON COLUMN best_baselines.precision IS 'The harness''s precision. Null when unknown.';
COMMENT ON COLUMN best_baselines.mode IS 'The mode with the lowest mean. Eager wins an exact draw.';
COMMENT ON COLUMN best_baselines.measurement_id IS 'Digest of the timing itself. The same across commits, forks, formatting and machines.';
COMMENT ON COLUMN best_baselines.status IS 'current, superseded by a newer version of its file, or retired because its source no longer lists the file.';
COMMENT ON COLUMN best_baselines.is_stale IS 'True when the module has since changed or gone in the source.';
COMMENT ON COLUMN best_baselines.mean_ns IS 'Mean time of one forward pass, in nanoseconds.';
COMMENT ON COLUMN best_baselines.speedup_vs_eager IS 'Eager''s mean over this mean. Null when eager is the best or absent.';
COMMENT ON COLUMN best_baselines.verdict IS 'Whether it beats eager beyond noise.';
