-- No key appears twice.
WITH keys AS (
    SELECT 'measurement ' || measurement_id AS key FROM etl_store.timing_facts
    UNION ALL SELECT 'run ' || run_digest FROM etl_store.run_facts
    UNION ALL SELECT 'series ' || series_id FROM etl_store.series
    UNION ALL SELECT 'publication ' || publication_id FROM etl_store.publications
    UNION ALL SELECT 'subject ' || subject_id FROM etl_store.subjects
    UNION ALL SELECT 'problem ' || problem_id FROM etl_store.problems
    UNION ALL SELECT 'blob ' || digest FROM etl_store.blobs
    UNION ALL SELECT 'host ' || host FROM etl_store.hosts
    UNION ALL SELECT 'load ' || load_id FROM etl_store.loads
    UNION ALL SELECT concat_ws(' ', 'version', host, name, blob) FROM etl_store.versions
    UNION ALL SELECT concat_ws(' ', 'commit', source, commit_id) FROM etl_store.commits
    UNION ALL SELECT concat_ws(' ', 'module', module_set, level, problem) FROM etl_store.module_sets
)
SELECT key || ' appears ' || count(*) || ' times' AS fault FROM keys GROUP BY key HAVING count(*) > 1;
