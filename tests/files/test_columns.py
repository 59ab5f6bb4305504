import pytest


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Membre;Livre;Note\nann;b1;4\n", "user=membre,item=Livre,rating=Note"),
        ("Bilan\n\nMembre,item,rating\nann,b1,4\n", "user=Membre"),
        ("user,item,rating,time\nb1,ann,4,soon\n", "user=item,item=user,timestamp=-"),
        ("b1,x,ann,4,extra\n", "item,-,user,rating"),
        ("Livre,Membre,Note\nb1,ann,4\n", "item,user,rating"),
        ("user,item,rating\nb1,ann,4\n", "item,user,rating"),
        ('{"who": "ann", "what": "b1", "stars": 4}', "user=who,item=what"),
    ],
)
def test_columns_settles_which_is_which(read, content, columns):
    assert read(content, columns=columns) == [("ann", "b1", 4, None)]


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ("Membre,Livre,Note\nann,b1,4\n", "'Membre', 'Livre', 'Note'"),
        ("Bilan,,\n,,\nMembre,Livre,Note\nann,b1,4\nbob,b2,3\n", "'Membre', 'Livre', 'Note'"),
        ("col1,col2,Note\nann,b1,4\n", "'col1', 'col2'"),
        ("Membre,Livre\nann,b1\nbob,b2\n", "'Membre', 'Livre'"),
        ("user,Livre\nann,dune\n", "'user', 'Livre'"),
        ("user,item,item\nann,a,b\n", "Two columns"),
        ("1,2,3,4,5\n", "no header"),
        ("user,item,Note\nann,b1,4\n", "rating='Note'"),
        ('{"who": "ann", "what": "b1"}', "'who', 'what'"),
        ("user;ISBN\nann;9,78031E+12\n", "a spreadsheet has rounded"),
        ("B00005N7P0,AH2IFH762VY5U,5.0,1005177600\n", "--columns item,user,rating,timestamp"),
    ],
)
def test_unclear_columns_get_a_message_that_names_the_flag(refusal, content, shown):
    message = refusal(content)
    assert shown in message
    assert "--columns" in message


@pytest.mark.parametrize(
    "columns",
    ["", "user", "user,item,user", "user,item,colour", "user=a,item", "user=nobody", "user,item,-,-"],
)
def test_a_wrong_columns_flag(refusal, columns):
    assert "--columns" in refusal("user,item,rating\nann,b1,4\n", columns=columns)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("ann,dune\nbob,emma\ncy,dune\n", ("ann", "dune", None, None)),
        ("auth0|12,b1\nauth0|13,b2\n", ("auth0|12", "b1", None, None)),
        ("ann,dune,\nbob,emma,4\n", ("ann", "dune", None, None)),
        ("ann,dune,4\nbob,book,2\n", ("ann", "dune", 4, None)),
        ("{A1},b1,4\n", ("{A1}", "b1", 4, None)),
        ("user,item,quantity\nann,b1,2\n", ("ann", "b1", None, None)),
        ("user,user_id,asin,parent_asin\nAnn,7,b1-red,b1\n", ("7", "b1", None, None)),
    ],
)
def test_the_first_row_of_data_is_found(read, content, first):
    assert read(content)[0] == first


def test_naming_some_columns_does_not_silence_doubts_about_the_rest(read, refusal):
    content = "Membre,Livre,Note\nann,b1,4\n"
    assert "rating='Note'" in refusal(content, columns="user=Membre,item=Livre")
    assert read(content, columns="user=Membre,item=Livre,rating=-") == [("ann", "b1", None, None)]


def test_data_above_a_header_is_not_dropped(refusal):
    assert "above the header" in refusal("ann,b1,4\nuser,item,rating\nbob,b2,3\n")
