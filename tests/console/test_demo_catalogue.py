from cdlcca_trainer.demo.synthetic import GENRES
from cdlcca_trainer.demo.titles import title


def test_no_two_titles_are_the_same():
    domains = ("book", "music", "film")
    titles = [title(domain, genre, number) for domain in domains for genre in GENRES for number in range(400)]
    assert len(set(titles)) == len(titles)
