CREATE VIEW measurements AS
SELECT
    t.measurement_id, t.external_id,
    t.host, t.hardware, t.mode, t.level, t.problem, t.problem_number, t.title, t.family, t.module_digest,
    t.precision, t.precision_basis, t.timer,
    etl_store.ns(t.mean_ms) AS mean_ns,
    etl_store.ns(t.std_ms) AS std_ns,
    etl_store.ns(t.min_ms) AS min_ns,
    etl_store.ns(t.max_ms) AS max_ns,
    t.trials, t.source, t.source_commit, t.recorded_at, t.status,
    t.module_digest IS NOT NULL AND latest.digest IS DISTINCT FROM t.module_digest AS is_stale,
    t.group_id, t.is_in_group,
    CAST(t.extras AS JSON) AS extras,
    t.file_name, t.blob
FROM etl_store.timings AS t
LEFT JOIN etl_store.tips AS tip ON tip.host = t.host AND tip.source = t.source
LEFT JOIN etl_store.module_sets AS latest
    ON latest.module_set = tip.module_set AND latest.level = t.level AND latest.problem = t.problem;

COMMENT ON VIEW measurements IS 'One row per timing, tied to the module that was timed. Filter on status for today''s data.';
COMMENT ON COLUMN measurements.measurement_id IS 'Digest of the timing itself. The same across commits, forks, formatting and machines.';
COMMENT ON COLUMN measurements.external_id IS 'KernelIndex''s name for it: host/mode/level/problem.';
COMMENT ON COLUMN measurements.host IS 'The machine, by the name of its folder or by --host.';
COMMENT ON COLUMN measurements.hardware IS 'The GPU that the entry names, else the declared one.';
COMMENT ON COLUMN measurements.mode IS 'torch for eager, or a torch.compile variant.';
COMMENT ON COLUMN measurements.level IS 'KernelBench''s level, such as level1.';
COMMENT ON COLUMN measurements.problem IS 'The problem''s file name.';
COMMENT ON COLUMN measurements.problem_number IS 'The number that the file name starts with.';
COMMENT ON COLUMN measurements.title IS 'The file name in words.';
COMMENT ON COLUMN measurements.family IS 'KernelIndex''s kind of operation, from the file name.';
COMMENT ON COLUMN measurements.module_digest IS 'SHA-256 of the module that was timed. Null when none was found.';
COMMENT ON COLUMN measurements.precision IS 'The harness''s precision. Null when unknown.';
COMMENT ON COLUMN measurements.precision_basis IS 'stated by the file, declared by a user, inferred from the commit date, or unknown.';
COMMENT ON COLUMN measurements.timer IS 'How it was timed. cuda_events unless declared.';
COMMENT ON COLUMN measurements.mean_ns IS 'Mean time of one forward pass, in nanoseconds.';
COMMENT ON COLUMN measurements.std_ns IS 'Standard deviation over the trials, in nanoseconds.';
COMMENT ON COLUMN measurements.min_ns IS 'Fastest trial, in nanoseconds.';
COMMENT ON COLUMN measurements.max_ns IS 'Slowest trial, in nanoseconds.';
COMMENT ON COLUMN measurements.trials IS 'Number of timed passes.';
COMMENT ON COLUMN measurements.source IS 'github:OWNER/REPO, or local for files outside git.';
COMMENT ON COLUMN measurements.source_commit IS 'The commit that brought this timing. Null outside git, or where a shallow clone hides it.';
COMMENT ON COLUMN measurements.recorded_at IS 'UTC. The declared date, else that commit''s date, else the file''s modification time at first load.';
COMMENT ON COLUMN measurements.status IS 'current, superseded by a newer version of its file, or retired because its source no longer lists the file.';
COMMENT ON COLUMN measurements.is_stale IS 'True when the module has since changed or gone in the source.';
COMMENT ON COLUMN measurements.group_id IS 'Same host, hardware, level, problem, module, precision and timer.';
COMMENT ON COLUMN measurements.is_in_group IS 'True for the newest measurement of each mode in a group, which is the one that comparisons uses.';
COMMENT ON COLUMN measurements.extras IS 'The entry''s other keys, such as device or median.';
COMMENT ON COLUMN measurements.file_name IS 'The timing file''s name.';
COMMENT ON COLUMN measurements.blob IS 'SHA-256 of the raw bytes. The bytes are in raw_files.';
