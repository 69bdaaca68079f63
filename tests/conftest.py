import signal

import pytest

pytest.register_assert_rewrite("support", "hosts")

from hosts import open_host  # noqa: E402
from support import Folder  # noqa: E402


@pytest.fixture
def here(tmp_path, cc):
    """A folder whose CC and CXX follow the test's `cc` parameter, or are Clang 19's."""
    return Folder(tmp_path / "here", cc)


@pytest.fixture
def there(here):
    """A second folder, at another depth and with an awkward name."""
    return Folder(here.path.parent / "over there" / "é", here.env["CC"])


@pytest.fixture
def cc():
    return "clang-19"


@pytest.fixture
def host(mode):
    """A build of tests/projects/host, which follows the test's `mode` parameter or is sampled."""
    with open_host(mode) as folder:
        yield folder


@pytest.fixture
def mode():
    return "sample"


# A shell starts background jobs with SIGINT ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
