CREATE VIEW failures AS
SELECT f.host, f.mode, f.level, f.problem, f.reason, file.precision, file.status, f.file_name, f.blob
FROM etl_store.failures AS f
JOIN etl_store.files AS file USING (host, file_name, blob);

COMMENT ON VIEW failures IS 'One row per entry of a file version that KernelBench could not time.';
COMMENT ON COLUMN failures.host IS 'The machine, by the name of its folder or by --host.';
COMMENT ON COLUMN failures.mode IS 'torch for eager, or a torch.compile variant.';
COMMENT ON COLUMN failures.level IS 'KernelBench''s level, such as level1.';
COMMENT ON COLUMN failures.problem IS 'The problem''s file name.';
COMMENT ON COLUMN failures.reason IS 'The entry''s error text, if it has any.';
COMMENT ON COLUMN failures.precision IS 'The precision of the file. Null when unknown.';
COMMENT ON COLUMN failures.status IS 'current, superseded by a newer version of its file, or retired because its source no longer lists the file.';
COMMENT ON COLUMN failures.file_name IS 'The timing file''s name.';
COMMENT ON COLUMN failures.blob IS 'SHA-256 of the raw bytes. The bytes are in raw_files.';
