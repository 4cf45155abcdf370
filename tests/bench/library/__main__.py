import sys

from library.cases import main

sys.exit(main())
