# shellcheck shell=bash
# A server of its own, on a Unix socket in the scratch folder. PostgreSQL refuses to run as root.
PATH=$(echo /usr/lib/postgresql/*/bin | tr ' ' :):$PATH
export PGDATA=$PWD/data PGHOST=$PWD PGDATABASE=postgres PGUSER=test
as_user=()
((EUID != 0)) || as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)

"${as_user[@]}" initdb --no-sync -A trust -U test >/dev/null
"${as_user[@]}" pg_ctl -s -l log -o "-c listen_addresses= -c fsync=off -k $PWD" start
trap '"${as_user[@]}" pg_ctl -s stop' EXIT
pgbench -i -q 2>/dev/null
pgbench -c 4 -j 2 -t 500 2>&1 | grep 'actually processed'
psql -Atc 'SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0; SET jit_above_cost = 0;
    SELECT count(*), sum(abalance) = (SELECT sum(delta) FROM pgbench_history) FROM pgbench_accounts'
