# shellcheck shell=bash
# Pipelines, substitutions, coprocesses, traps, background jobs and explicit descriptors.
trap 'echo leaving' EXIT
trap 'echo signalled' USR1
kill -USR1 $$

declare -A squares
for number in {1..3000}; do
    squares[$number]=$((number * number))
done
printf '%s\n' "${squares[@]}" | sort -n | tail -n 1
diff <(seq 3) <(seq 4) || echo "diff gave $?"

coproc upper { stdbuf -oL tr '[:lower:]' '[:upper:]'; }
echo word >&"${upper[1]}"
read -r reply <&"${upper[0]}"
echo "$reply"

exec 3>three 4>four
for job in 1 2 3 4; do
    (echo "$job" >&3) &
done
exec 3>&- 4>&-
(exit 7) || echo "the subshell gave $?"
yes | head -n 1 || echo "the pipeline gave ${PIPESTATUS[0]}"
(ulimit -n 16 && ls /proc/self/fd)
env -i env
