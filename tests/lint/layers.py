"""Fails on an #include that crosses the layers described in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

FOLDERS = ("server", "handlers", "pipeline", "persistence", "tests")
HTTP_AND_JSON = ("microhttpd", "cjson/", "cJSON")
SQL = ("libpq", "postgres")
SOCKETS = ("sys/socket.h", "sys/epoll.h", "sys/un.h", "netdb.h", "netinet/tcp.h", "poll.h", "gio/")

# How the headers begin that a folder may not include.
FORBIDDEN = {
    "server": ("tests/",),
    "handlers": ("server/", "persistence/", "tests/", *SQL),
    "persistence": ("server/", "handlers/", "tests/", *HTTP_AND_JSON),
    "pipeline": ("server/", "handlers/", "persistence/", "tests/", *HTTP_AND_JSON, *SQL, *SOCKETS),
}

# Handlers see these parts of the pipeline, and whatever they include.
PUBLIC = ("pipeline/pipeline.h", "pipeline/model/path.h", "pipeline/base/*.h")

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def includes(source: Path) -> Iterator[tuple[int, str, bool]]:
    """The line number and header of each #include, and whether it is in quotes."""
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            yield number, match[2], match[1] == '"'


def public_headers(root: Path) -> set[str]:
    found: set[str] = set()
    pending = [str(path.relative_to(root)) for pattern in PUBLIC for path in root.glob(pattern)]
    while pending:
        header = pending.pop()
        if header not in found and (root / header).is_file():
            found.add(header)
            pending += (name for _, name, _ in includes(root / header))
    return found


def objection(folder: str, header: str, quoted: bool, public: set[str]) -> str | None:
    generated = header.endswith(".inc")
    if ".." in header or (quoted and not generated and header.split("/")[0] not in FOLDERS):
        return f"name {header} from the repository's root"
    if header.startswith(FORBIDDEN[folder]):
        return f"{folder}/ may not include {header}"
    if folder == "handlers" and header.startswith("pipeline/") and header not in public:
        return f"{header} is private to the pipeline"
    return None


def violations(root: Path) -> Iterator[str]:
    public = public_headers(root)
    for folder in FORBIDDEN:
        for source in sorted((root / folder).rglob("*.[ch]")):
            for number, header, quoted in includes(source):
                if reason := objection(folder, header, quoted, public):
                    yield f"{source.relative_to(root)}:{number}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or None)
