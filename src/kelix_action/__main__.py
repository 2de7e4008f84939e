import sys

from kelix_action.cli.main import main

sys.exit(main())
