CREATE VIEW comparisons AS
WITH members AS (
    SELECT
        *,
        CAST(1.96 AS DOUBLE) * std_ns / sqrt(trials) AS interval_ns,
        -- KernelBench keeps three significant digits.
        0.5 * pow(10, length(CAST(mean_ns AS VARCHAR)) - 3) AS rounding_ns
    FROM measurements
    WHERE is_in_group
),
paired AS (
    SELECT
        m.*,
        eager.mean_ns AS eager_ns,
        eager.status AS eager_status,
        greatest(
            sqrt(pow(m.interval_ns, 2) + pow(eager.interval_ns, 2)) + m.rounding_ns + eager.rounding_ns,
            settings.tie_percent * least(m.mean_ns, eager.mean_ns) / 100
        ) AS margin_ns
    FROM members AS m
    CROSS JOIN etl_store.settings AS settings
    LEFT JOIN (SELECT * FROM members WHERE mode = 'torch') AS eager
        ON eager.host = m.host AND eager.group_id = m.group_id AND m.mode <> 'torch'
)
SELECT
    group_id, host, hardware, level, problem, precision, mode, measurement_id, status, is_stale, mean_ns,
    dense_rank() OVER (PARTITION BY host, group_id ORDER BY mean_ns) AS rank,
    eager_ns / mean_ns AS speedup_vs_eager,
    CASE
        WHEN eager_ns IS NULL THEN NULL
        WHEN abs(mean_ns - eager_ns) <= margin_ns THEN 'tie'
        WHEN mean_ns < eager_ns THEN 'faster'
        ELSE 'slower'
    END AS verdict,
    eager_status
FROM paired;

COMMENT ON VIEW comparisons IS 'One row per comparison group and mode: its rank, and its speedup over eager.';
COMMENT ON COLUMN comparisons.group_id IS 'Same host, hardware, level, problem, module, precision and timer.';
COMMENT ON COLUMN comparisons.host IS 'The machine, by the name of its folder or by --host.';
COMMENT ON COLUMN comparisons.hardware IS 'The GPU that the entry names, else the declared one.';
COMMENT ON COLUMN comparisons.level IS 'KernelBench''s level, such as level1.';
COMMENT ON COLUMN comparisons.problem IS 'The problem''s file name.';
COMMENT ON COLUMN comparisons.precision IS 'The harness''s precision. Null when unknown.';
COMMENT ON COLUMN comparisons.mode IS 'torch for eager, or a torch.compile variant.';
COMMENT ON COLUMN comparisons.measurement_id IS 'Digest of the timing itself. The same across commits, forks, formatting and machines.';
COMMENT ON COLUMN comparisons.status IS 'current, superseded by a newer version of its file, or retired because its source no longer lists the file.';
COMMENT ON COLUMN comparisons.is_stale IS 'True when the module has since changed or gone in the source.';
COMMENT ON COLUMN comparisons.mean_ns IS 'Mean time of one forward pass, in nanoseconds.';
COMMENT ON COLUMN comparisons.rank IS '1 is the lowest mean in the group. Dense: equal means share a rank.';
COMMENT ON COLUMN comparisons.speedup_vs_eager IS 'Eager''s mean over this mean. Null for eager, or in a group without it.';
COMMENT ON COLUMN comparisons.verdict IS 'faster, slower, or tie when within noise and rounding or the tie percentage. Null for eager or without it.';
COMMENT ON COLUMN comparisons.eager_status IS 'The status of the eager measurement that the speedup is against.';
