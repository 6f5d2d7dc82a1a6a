import pandas as pd

from leafcast.terminal import print_table


def test_columns_line_up_where_a_character_takes_two_cells(capsys):
    print_table(pd.DataFrame({"from": ["新長田", "Mill"], "load": [5, 1200]}))
    assert capsys.readouterr().out.splitlines() == [
        "from     load",
        "新長田      5",
        "Mill    1,200",
    ]
