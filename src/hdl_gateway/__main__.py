import sys

from hdl_gateway.cli import main

sys.exit(main())
