-- Every run has its measurement and its five other manifests.
WITH wanted AS (
    SELECT DISTINCT
        unnest([operation_digest, workload_digest, implementation_digest, protocol_digest, environment_digest])
            AS digest
    FROM etl_store.subjects
)
SELECT 'no manifest ' || digest AS fault FROM wanted ANTI JOIN etl_store.manifests USING (digest)
UNION ALL
SELECT 'run ' || run_digest || ' has lost its measurement or its subject'
FROM etl_store.run_facts ANTI JOIN etl_store.runs USING (run_digest);
