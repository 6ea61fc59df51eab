# A cluster of the class in clusterclass-quickstart.yaml, which clusterctl adds where it is missing.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=10.244.0.0/16}"]
    services:
      cidrBlocks: ["${SERVICE_CIDR:=10.96.0.0/12}"]
  topology:
    classRef:
      name: quickstart
    version: ${KUBERNETES_VERSION}
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
      - name: md-0
        class: worker
        replicas: ${WORKER_MACHINE_COUNT}
    variables:
    - name: controlPlaneIpAddr
      value: ${CONTROL_PLANE_ENDPOINT_IP}
    - name: kubeVipImage
      value: ${KUBE_VIP_IMAGE}
