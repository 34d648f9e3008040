from hypothesis import given
from hypothesis import strategies as st

from mendgym.policies.local.tree import PrefixTree, pack

sequences = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9).map(tuple), min_size=1)


def tree_of(rows):
    tree = PrefixTree()
    return tree, [tree.insert(row) for row in rows]


@given(sequences)
def test_there_is_one_node_for_each_distinct_prefix(rows):
    tree, _ = tree_of(rows)
    assert len(tree) == len({row[: end + 1] for row in rows for end in range(len(row))})


@given(sequences, st.data())
def test_a_node_sees_exactly_its_own_prefix(rows, data):
    tree, paths = tree_of(rows)
    start = data.draw(st.integers(0, len(tree) - 1))
    visible = tree.visibility(start, len(tree))
    for path in paths:
        for depth, node in enumerate(path):
            assert tree.depths[node] == depth
            if node >= start:
                assert visible[node - start].nonzero()[0].tolist() == path[: depth + 1]


@given(sequences, st.integers(14, 30))
def test_packing_keeps_every_sequence_and_the_budget(rows, budget):
    batches = pack(rows, budget)
    assert sorted(index for batch in batches for index in batch) == list(range(len(rows)))
    assert all(len(tree_of([rows[index] for index in batch])[0]) <= budget for batch in batches)


def test_packing_cuts_between_groups():
    rows = [(prompt,) * 20 + (sample,) * 3 for sample in range(4) for prompt in (7, 8)]
    assert [{rows[index][0] for index in batch} for batch in pack(rows, 56)] == [{7}, {8}]


def test_a_prompt_over_the_budget_is_still_shared():
    rows = [(7,) * 500 + (sample,) * 20 for sample in range(8)]
    assert len(pack(rows, 100)) == 1
