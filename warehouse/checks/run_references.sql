-- Every run has its measurement and its five other manifests.
WITH wanted AS (
    SELECT DISTINCT
        unnest([operation_digest, workload_digest, implementation_digest, protocol_digest, environment_digest])
            AS digest
    FROM etl_store.runs
)
SELECT 'no manifest ' || digest AS fault FROM wanted ANTI JOIN etl_store.manifests USING (digest)
UNION ALL
SELECT 'no measurement for run ' || run_digest
FROM etl_store.runs ANTI JOIN etl_store.timings USING (measurement_id);
