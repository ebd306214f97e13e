"""What the system tests share: real PostgreSQL, real gateways, and the clients that call them."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("PGKEEPER_BINARY", REPOSITORY / "build/pgkeeper")).resolve()
