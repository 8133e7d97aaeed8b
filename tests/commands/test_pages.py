"""The files that tools/benchmarks/pages.py writes from the records."""

import importlib

from modelindex.load_model_index import load

from support import CONFIGS, ROOT


def test_the_results_page_and_metafiles_follow_the_records(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / 'tools/benchmarks')
    generated = importlib.import_module('pages').generated_files()
    stale = [path for path, text in generated.items() if path.read_text(encoding='utf-8') != text]
    assert not stale, 'Run python tools/benchmarks/pages.py.'


def test_the_model_index_lists_every_config():
    models = load(str(ROOT / 'model-index.yml')).models
    assert {ROOT / model.config for model in models} == set(CONFIGS.glob('[a-z]*/*.py'))
