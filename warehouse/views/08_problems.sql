CREATE VIEW problems AS
SELECT
    p.level, p.problem, p.module_digest, p.problem_number, p.title, p.family,
    CAST(CAST(p.inputs AS JSON) AS STRUCT(name VARCHAR, shape BIGINT[], dtype VARCHAR)[]) AS inputs,
    CAST(p.axes AS JSON) AS axes,
    CAST(p.scalars AS JSON) AS scalars,
    p.equivalence_key, p.unreadable, p.source_text
FROM etl_store.problems AS p
WHERE p.module_digest IS NOT NULL;

COMMENT ON VIEW problems IS 'One row per version of a problem''s module, with its input shapes and source text.';
COMMENT ON COLUMN problems.level IS 'KernelBench''s level, such as level1.';
COMMENT ON COLUMN problems.problem IS 'The problem''s file name.';
COMMENT ON COLUMN problems.module_digest IS 'SHA-256 of the module, with CRLF read as LF.';
COMMENT ON COLUMN problems.problem_number IS 'The number that the file name starts with.';
COMMENT ON COLUMN problems.title IS 'The file name in words.';
COMMENT ON COLUMN problems.family IS 'KernelIndex''s kind of operation, from the file name.';
COMMENT ON COLUMN problems.inputs IS 'The name, shape and dtype of each tensor that get_inputs() returns. Null when unreadable.';
COMMENT ON COLUMN problems.axes IS 'The named sizes in those shapes.';
COMMENT ON COLUMN problems.scalars IS 'The numeric constants that get_init_inputs() passes by name.';
COMMENT ON COLUMN problems.equivalence_key IS 'Equal for the same input shapes and dtypes and the same code outside get_inputs(), docstrings aside.';
COMMENT ON COLUMN problems.unreadable IS 'Why the inputs cannot be known without running the module, with the line. Null when they can.';
COMMENT ON COLUMN problems.source_text IS 'The module.';
