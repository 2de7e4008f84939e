#!/usr/bin/env bash
# The Release workflow's one step. The release's commit is on no branch, so main keeps building its Dockerfile.
set -euo pipefail

tag=v$(sed -n 's/^__version__ = "\(.*\)"$/\1/p' src/kelix_action/__init__.py)
image=ghcr.io/${GITHUB_REPOSITORY,,}
if git rev-parse --quiet --verify "refs/tags/$tag" >/dev/null; then
    echo "::error::$tag is already released; raise the version in src/kelix_action/__init__.py"
    exit 1
fi

docker build --pull --tag "$image:$tag" \
    --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
docker run --rm --entrypoint sh "$image:$tag" -ec '
    git init -q /tmp/trial && cd /tmp/trial
    /opt/kelix/bin/python -I -m kelix_action init
    git add . && git -c user.name=trial -c user.email=trial@example.invalid commit -qm Start
    INPUT_COMMAND=lint /opt/kelix/bin/python -I -m kelix_action.action'
docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
docker push "$image:$tag"
pinned=$(docker inspect --format '{{index .RepoDigests 0}}' "$image:$tag")

# Users' jobs pull it without signing in, and a new package starts as private.
docker logout ghcr.io
if ! docker manifest inspect "$pinned" >/dev/null; then
    echo "::error::$image is not public; change its visibility in the package's settings, and run this again"
    exit 1
fi

sed -i "s|^  image: Dockerfile\$|  image: docker://$pinned|" action.yml
git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
    commit --quiet --message "Release $tag" action.yml
git -c credential.helper='!gh auth git-credential' push origin "HEAD:refs/tags/$tag"
gh release create "$tag" --verify-tag --generate-notes \
    --notes "Set it up with \`kelix init --github --action $GITHUB_REPOSITORY@$(git rev-parse HEAD)\`."
