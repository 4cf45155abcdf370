# shellcheck shell=bash
export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.invalid,DATE=2020-01-01T00:00:00Z}
git init -q -b main origin
cd origin || exit
for number in {1..20}; do
    seq $((number * 1000)) >"file$((number % 5))"
    git add .
    git commit -qm "Commit $number"
done
git checkout -qb side HEAD~5
git mv file0 renamed
git commit -qm Rename
git rebase -q main
git -c pack.threads=4 gc -q --aggressive
git clone -q --no-local . ../copy
git -C ../copy fsck --no-progress
git -C ../copy grep -c --threads=4 99
git -C ../copy log --stat
