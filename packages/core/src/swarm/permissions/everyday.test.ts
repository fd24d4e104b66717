import { NodeFileSystem, NodePath } from "@effect/platform-node"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { Host } from "../../system/Host.ts"
import { checkDenyRules } from "./decide.ts"

const deny = [
  ...["Bash(rm -rf:*)", "Bash(git push:*)", "Bash(git commit --no-verify:*)", "Bash(git reset --hard:*)"],
  ...["Bash(curl:*)", "Bash(sudo:*)", "Bash(npm publish:*)", "Edit(secrets/**)", "Read(.env)"],
]

const LINES = String.raw`
ls -la src/*.ts
git status --short && git diff --stat HEAD~1
git add -A && git commit -m "Don't curl or rm -rf in tests"
git log --oneline "$(git merge-base HEAD main)"..HEAD
git diff $(git merge-base HEAD main) -- src
git -C "$repo" status
git --no-pager diff "$file"
git stash push -m wip
git rebase main
git checkout -b "fix/$(date +%F)"
git ls-files -z | xargs -0 grep -n "$pattern"
git diff --name-only | xargs -r npx prettier --check
npm ci && npm run build 2>&1 | tail -20
npm test -- --grep "$name" > /tmp/test.log 2>&1
npm install curl
NODE_ENV=test PORT="$port" npx vitest run src/{a,b}.test.ts
HOME=/tmp/scratch npm test
env CI=1 timeout 60 npm test -- "$file"
export PATH="$HOME/.local/bin:$PATH"; make -j"$(nproc)"
export PATH=$PWD/bin:$PATH
"$HOME/.cargo/bin/cargo" test
$HOME/bin/tool --flag
./node_modules/.bin/tsc --noEmit
source .venv/bin/activate && pytest -x -k "not slow" tests/
. "$HOME/.nvm/nvm.sh"
uv run pytest "$file"
python3 -c 'import sys; print(sys.argv[1])' "$x"
node -e "console.log(require('./package.json').version)"
cat package.json | jq -r '.scripts | keys[]'
grep -rn "rm -rf" scripts/ | head
rg 'curl|sudo' --glob '*.sh'
which curl; command -v sudo
sed -i 's/foo/bar/g' src/*.ts
awk '{ sum += $1 } END { print sum }' data.txt
find . -name '*.ts' -not -path './node_modules/*' | xargs wc -l
find "$dir" -type f -name "*.log"
find . -name '*.orig' -exec rm {} +
find src -name '*.ts' -exec grep -l TODO {} \;
ls | xargs -I {} echo {}
ls | xargs -n 1 -P 4 basename
rm -f build/*.o *.log
rm -- "$file"
mkdir -p out/{js,css} && cp -r assets/* out/
cd packages/core && npm test > out.log; cd ../cli
cd "$(git rev-parse --show-toplevel)" && npm test
for f in src/*.ts; do echo "$f: $(wc -l < /dev/null)"; wc -l "$f"; done
for d in packages/*; do (cd "$d" && npm test); done
for i in 1 2 3; do echo $((i * 2)); done
for i in $(seq 1 5); do sleep $((i + 1)); done
for ((i = 0; i < 3; i++)); do echo "$i"; done
i=0; while [ $i -lt 3 ]; do i=$((i + 1)); done
n=$(git status --short | wc -l); if [[ $n -gt 0 ]]; then echo dirty; fi
start=$(date +%s); make; end=$(date +%s); echo $((end - start))
while IFS= read -r line; do echo "$line"; done < list.txt
[ -f "$file" ] && echo yes || echo "exit $?"
[[ -d dist && "$x" == a* ]] || mkdir dist
case "$1" in a) echo a;; *) echo other;; esac
diff <(sort a.txt) <(sort b.txt)
while read -r f; do wc -l "$f"; done < <(git ls-files)
echo "done" | tee -a build.log
echo hi > "$PWD/out.txt"; echo hi >> ~/notes.txt
printf '%s\n' "$a" "$b" | sort -u
set -euo pipefail; trap 'echo failed' ERR; make
greet() { local name="$1"; echo "hi $name"; }; greet you
bash scripts/test.sh unit
mylint src/*.ts --message '* one thing' "$dir/out.txt"
bash -n scripts/deploy.sh
bash -c 'echo "$1"' _ "$x"
sh -c 'cd web && npm test'
bash --version
npm run dev > dev.log 2>&1 & sleep 1; kill $!
time make test
docker compose up -d && docker ps --format '{{.Names}}'
docker run --rm -v "$PWD:/app" node:20 npm test
gh pr create --title "Stop using curl" --body "$body"
psql "$DATABASE_URL" -c 'select count(*) from users where age > 3'
tar czf "backup-$(date +%F).tgz" src
env | sort
`

it.each([
  ...LINES.trim().split("\n"),
  `git commit -m "$(cat <<'EOF'\nFix the build\n\nDon't rm -rf $HOME, or pass --no-verify.\nEOF\n)"`,
  "cat > notes.md <<EOF\nRun curl in $PWD\nEOF",
  "python3 - <<'EOF'\nprint('sudo')\nEOF",
  "bash <<'EOF'\ncd web\nnpm test\nEOF",
  'files=(a b); echo "${files[@]}" ${#files[@]} "${name%.ts}" "${x:-none}" "${sha:0:7}" "${PIPESTATUS[0]}"',
])("usual deny rules let an everyday command pass: %s", async (command) => {
  const check = checkDenyRules({ allow: [], deny, cwd: "/w" }, { tool: "Bash", input: { command } })
  const layers = [NodeFileSystem.layer, NodePath.layer, Host.layerMemory()] as const
  expect(await Effect.runPromise(Effect.provide(check, layers))).toBeUndefined()
})
