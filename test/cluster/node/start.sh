#!/bin/bash
# The guest's first process. It runs from the disk that guest.py makes for each run, and gets the
# addresses from the kernel's command line.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/mnt
: "${HOST4:?}" "${HOST6:?}" "${NODE4:?}" "${NODE6:?}" "${PODS4:?}" "${PODS6:?}" "${PAUSE:?}"

mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /
modprobe --all virtio_net overlay br_netfilter
echo node >/proc/sys/kernel/hostname
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad

ip link set lo up
ip link set eth0 up
ip address add "$NODE4/24" dev eth0
ip address add "$NODE6/64" dev eth0 nodad
ip route add default via "$HOST4"
ip route add default via "$HOST6"

mkdir -p /etc/cni/net.d /etc/containerd
cat >/etc/cni/net.d/10-pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {
  "type": "host-local",
  "ranges": [[{"subnet": "$PODS4"}], [{"subnet": "$PODS6"}]],
  "routes": [{"dst": "0.0.0.0/0"}, {"dst": "::/0"}]}}]}
END
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE"
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
registry.mirrors."${PAUSE%%/*}".endpoint = ["http://${PAUSE%%/*}"]
END
# Only the control plane can reach this machine, so the kubelet trusts every caller.
cat >/etc/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
resolvConf: ""
serializeImagePulls: false
END

containerd --log-level=warn &
kube-proxy --kubeconfig=/mnt/kubeconfig --cluster-cidr="$PODS4,$PODS6" &
if [[ -x /mnt/kube-network-policies ]]; then
    kube-network-policies --kubeconfig=/mnt/kubeconfig --hostname-override=node --disable-nri \
        --fail-open=false --v=0 &
fi
until [[ -S /run/containerd/containerd.sock ]]; do sleep 0.2; done
kubelet --kubeconfig=/mnt/kubeconfig --config=/etc/kubelet.yaml --node-ip="$NODE4,$NODE6" &
wait
