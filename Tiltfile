# Builds the manager, deploys the chart, and does both again on save. See docs/contributing.md.
analytics_settings(False)
version_settings(check_updates=False)
docker_prune_settings(disable=True)  # No image is built with Docker.

config.define_string('test-host', usage="In place of kind, the test host whose init has this process ID.")
test_host = config.parse().get('test-host', os.getenv('FROMZERO_TEST_HOST'))

namespace = 'byoh-system'
archive = 'bin/dev/image.tar'

if test_host:
    allow_k8s_contexts('lab')
    load_image = 'nsenter --all --target %d ctr --namespace k8s.io images import - <%s' % (int(test_host), archive)
elif k8s_context().startswith('kind-'):
    # This brings cert-manager too, and does nothing the second time.
    local('clusterctl init --wait-providers', env={'CLUSTER_TOPOLOGY': 'true', 'CLUSTERCTL_DISABLE_VERSIONCHECK': 'true'})
    load_image = 'kind load image-archive --name %s %s' % (k8s_context().removeprefix('kind-'), archive)
else:
    fail('%s is not a kind cluster: run `kind create cluster`, or `make tilt-lab` for a test host' % k8s_context())

custom_build(
    'localhost/fromzero',
    'make --silent %s IMAGE=$EXPECTED_REF && %s' % (archive, load_image),
    deps=['go.mod', 'apis', 'cmd/manager', 'internal', 'reconcilers', 'webhooks'],
    ignore=['**/*_test.go', '**/testdata'],
    skips_local_docker=True,
    disable_push=True,
)

watch_file('charts/fromzero')
k8s_yaml(encode_yaml({'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': namespace}}))
k8s_yaml(local([os.getenv('HELM', 'helm'), 'template', 'fromzero', 'charts/fromzero', '--namespace', namespace, '--set', 'replicas=1'], quiet=True))
k8s_resource('byoh-controller-manager', new_name='manager')

# It takes too long to run on every save. Press its button after changing a type or a marker.
local_resource('generate', 'make generate', auto_init=False, trigger_mode=TRIGGER_MODE_MANUAL)
