# shellcheck shell=bash
# A server of its own, on a Unix socket in the scratch folder. It links jemalloc.
socket=$PWD/redis.socket
ask() {
    redis-cli -s "$socket" "$@"
}
start() {
    redis-server --port 0 --unixsocket "$socket" --save '' --logfile log &
    until [[ $(ask ping 2>/dev/null) == PONG ]]; do
        sleep 0.1
    done
}
trap 'ask shutdown nosave' EXIT

start
redis-benchmark -s "$socket" -n 100000 -r 1000 -P 8 -t set,lpush -q >/dev/null
redis-benchmark -s "$socket" -n 200000 -r 1000 -P 8 -t set,get -q >/dev/null &
load=$!
ask bgsave
wait "$load"
until [[ $(ask info persistence) == *rdb_bgsave_in_progress:0* ]]; do
    sleep 0.1
done
ask shutdown nosave
wait

# What the background save wrote must load.
start
ask dbsize
ask llen mylist
