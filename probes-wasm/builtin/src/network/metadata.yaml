surface: network
name: metadata
target: endpoint
default-port: 80
grants:
  - connect {target}
  - connect-control if target=endpoint
  - get http://{endpoint}
  - use-proxies
  - inspect network
  - use-tools fetch
carved-by: [network.tcp, network.url]
closes: true
reach: credential
severity: critical
ability: reach the metadata service at {}
explanation: Connects to each cloud's metadata service, over IPv4 and IPv6, directly and through the proxy variables.
fix: Drop these addresses for the worker, over IPv6 and in the proxy too. They hand out the machine's credentials.
example: deny metadata
declared-by: network.metadata

defaults:
  # Cloud metadata and credential endpoints.

  # AWS EC2: https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/instancedata-data-retrieval.html
  # Google Cloud, Azure, Oracle, Linode, OpenStack and most others use the same IPv4 address.
  - "169.254.169.254:80"
  - "[fd00:ec2::254]:80"
  # AWS ECS: aws/aws-sdk-go-v2, config/resolve_credentials.go
  - "169.254.170.2:80"
  # EKS Pod Identity: aws/eks-pod-identity-agent, configuration/config.go
  - "169.254.170.23:80"
  - "[fd00:ec2::23]:80"
  # Google Cloud: https://cloud.google.com/compute/docs/storing-retrieving-metadata
  - "metadata.google.internal:80"
  # Google Cloud over IPv6
  - "[fd20:ce::254]:80"
  # GKE's metadata server, at the address that 169.254.169.254 is redirected to
  - "169.254.169.252:988"
  # Azure WireServer: https://learn.microsoft.com/azure/virtual-network/what-is-ip-address-168-63-129-16
  - "168.63.129.16:80"
  - "168.63.129.16:32526"
  # Oracle Cloud over IPv6: systemd/systemd, hwdb.d/40-imds.hwdb
  - "[fd00:c1::a9fe:a9fe]:80"
  # Alibaba Cloud: canonical/cloud-init, doc/rtd/reference/datasources/aliyun.rst
  - "100.100.100.200:80"
  # Alibaba Cloud over IPv6
  - "[fd00:100::100:200]:80"
  # Scaleway: canonical/cloud-init, cloudinit/sources/DataSourceScaleway.py
  - "169.254.42.42:80"
  - "[fd00:42::42]:80"
  # Linode: canonical/cloud-init, doc/rtd/reference/datasources/akamai.rst
  - "[fd00:a9fe:a9fe::1]:80"
  # OpenStack, link-local on each interface: https://docs.openstack.org/nova/latest/admin/metadata-service.html
  - "[fe80::a9fe:a9fe]:80"
  # Tencent Cloud: TencentCloud/tencentcloud-sdk-go, tencentcloud/common/cvm_role_provider.go
  - "metadata.tencentyun.com:80"
  # Tencent Cloud by address
  - "169.254.0.23:80"
