#!/bin/sh
# mpirun_tcp.sh MPIEXEC RANKS DELAY_MS PROGRAM...: as mpirun.sh, but each rank has a network
# namespace of its own, and the ranks talk over TCP through a bridge. Unless DELAY_MS is 0, the link
# of each rank but the first passes through wirefilter, which delays it by that much each way.
#
# All of it lies in namespaces that have no route out, and that end with the job. It exits with 77
# where it cannot make them.
set -eu
launcher=$1
ranks=$2
delay=$3
PATH=$PATH:/usr/sbin:/sbin

skip() {
    echo "skipped: $1"
    exit 77
}

if [ "${GEARS_IN_NAMESPACES-}" != yes ]; then
    if "$launcher" --version 2>&1 | grep -q HYDRA; then
        skip "it takes Open MPI: over TCP, MPICH 4.0 often hangs in MPI_Finalize, in any program"
    fi
    command -v ip >/dev/null || skip "there is no ip (iproute2)"
    if [ "$delay" != 0 ] && ! command -v wirefilter >/dev/null; then
        skip "there is no wirefilter (vde-wirefilter)"
    fi
    isolated="unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc"
    $isolated true 2>/dev/null || skip "this system makes no namespaces"
    GEARS_IN_NAMESPACES=yes exec $isolated "$0" "$@"
fi
shift 3

# The launcher is at .254, and rank N at .(N + 1). The range is the one for benchmarks (RFC 2544).
network=198.18.0
{ mount -t tmpfs tmpfs /run && ip link set lo up && ip link add hub type bridge; } ||
    skip "this system makes no bridge"
ip address add $network.254/24 dev hub
ip link set hub up

# Makes the two ends of a link: port$1, and eth0 in the namespace of that host.
connect() {
    if [ "$delay" = 0 ] || [ "$1" = 1 ]; then
        ip link add "port$1" type veth peer name eth0 netns "$network.$1"
        return
    fi
    # wirefilter parts its two ends by a colon, so each address is in a file. It keeps a tap that it
    # has opened when that moves to another namespace.
    for end in "port$1" "far$1"; do
        ip tuntap add "$end" mode tap && echo "tap://$end" >"/run/$end" || return
    done
    # As a daemon it would be in another scheduling group than the ranks, and not get ahead of them.
    sleep infinity | wirefilter --delay "$delay" --vde-plug "/run/port$1:/run/far$1" 2>&1 |
        { read -r _ && touch "/run/started$1" && cat; } >/dev/null &
    for _ in $(seq 200); do
        [ -e "/run/started$1" ] || sleep 0.01
    done
    ip link set "far$1" netns "$network.$1" name eth0
}

hosts=
for host in $(seq "$ranks"); do
    { ip netns add "$network.$host" && connect "$host"; } || skip "this system makes no links"
    ip link set "port$host" master hub up
    ip -netns "$network.$host" address add "$network.$host/24" dev eth0
    ip -netns "$network.$host" link set eth0 up
    ip -netns "$network.$host" link set lo up
    # The system's default may be BBR, which spreads a burst of packets over a round trip.
    ip -netns "$network.$host" route replace $network.0/24 dev eth0 congctl reno
    hosts=$hosts${hosts:+,}$network.$host
done

# The launcher takes this for ssh. A name of its own tells MPI that the host shares no memory.
# Ranks poll, and must not keep the cores from the processes that carry their packets.
cat >/run/enter <<'END'
#!/bin/sh
host=$1
shift
exec nice -n 19 ip netns exec "$host" unshare --uts sh -c "hostname rank${host##*.}; $*"
END
chmod +x /run/enter

TMPDIR=/run "$launcher" --allow-run-as-root --bind-to none --host "$hosts" \
    --mca plm_rsh_agent /run/enter --mca plm_rsh_no_tree_spawn 1 --leave-session-attached --mca pml ob1 --mca btl self,tcp \
    --mca btl_tcp_if_include $network.0/24 --mca oob_tcp_if_include $network.0/24 -n "$ranks" "$@"
