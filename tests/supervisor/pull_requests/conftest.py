import pytest

from support.github import Authors, GitHub


@pytest.fixture
def authors(heeler):
    return Authors(heeler)


@pytest.fixture
def github(heeler, authors):
    heeler.configure("[limits]\npoll_seconds = 0.5")
    github = GitHub(heeler)
    yield github
    github.close()
