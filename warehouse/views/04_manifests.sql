CREATE VIEW manifests AS
WITH first_named AS (
    SELECT digest, kind, arg_min(manifest, name || ' ' || manifest) AS manifest
    FROM etl_store.manifests
    GROUP BY digest, kind
)
SELECT digest, kind, CAST(manifest AS JSON) AS manifest FROM first_named
UNION ALL
SELECT run_digest, 'BenchmarkRun', manifest FROM run_manifests;

COMMENT ON VIEW manifests IS 'One row per digest, for all six kinds of KernelIndex manifest.';
COMMENT ON COLUMN manifests.digest IS 'SHA-256 of the RFC 8785 form of apiVersion, kind and spec.';
COMMENT ON COLUMN manifests.kind IS 'OperationSpec, WorkloadCase, ImplementationRevision, BenchmarkProtocol, ExecutionEnvironment or BenchmarkRun.';
COMMENT ON COLUMN manifests.manifest IS 'The JSON document. Where hosts give one digest different names, the first in sort order.';
