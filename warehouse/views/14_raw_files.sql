CREATE VIEW raw_files AS
SELECT
    f.host, f.file_name, v.mode, v.source, v.path, v.commit_id AS source_commit, f.status,
    f.measurements, f.failures, f.rejects, f.blob, b.content
FROM etl_store.files AS f
JOIN etl_store.versions AS v ON v.host = f.host AND v.name = f.file_name AND v.blob = f.blob
LEFT JOIN etl_store.blobs AS b ON b.digest = f.blob
UNION ALL
SELECT r.host, r.name, NULL, r.source, r.path, NULL, 'current', 0, 0, 1, r.blob, b.content
FROM etl_store.refusals AS r
LEFT JOIN etl_store.blobs AS b ON b.digest = r.blob;

COMMENT ON VIEW raw_files IS 'One row per version of a timing file, with its bytes as they were read.';
COMMENT ON COLUMN raw_files.host IS 'The machine, by the name of its folder or by --host.';
COMMENT ON COLUMN raw_files.file_name IS 'The timing file''s name.';
COMMENT ON COLUMN raw_files.mode IS 'torch for eager, or a torch.compile variant.';
COMMENT ON COLUMN raw_files.source IS 'github:OWNER/REPO, or local for files outside git.';
COMMENT ON COLUMN raw_files.path IS 'Where it was found.';
COMMENT ON COLUMN raw_files.source_commit IS 'The commit that brought these bytes.';
COMMENT ON COLUMN raw_files.status IS 'current, superseded by a newer version of its file, or retired because its source no longer lists the file.';
COMMENT ON COLUMN raw_files.measurements IS 'Entries that are measurements.';
COMMENT ON COLUMN raw_files.failures IS 'Entries that are failures.';
COMMENT ON COLUMN raw_files.rejects IS 'Entries that are rejects. A file that cannot be read counts as one.';
COMMENT ON COLUMN raw_files.blob IS 'SHA-256 of the bytes.';
COMMENT ON COLUMN raw_files.content IS 'The bytes. Null for a file that was too large or could not be opened.';
