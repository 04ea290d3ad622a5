whole = LOAD '$data/files/binary' USING BinStorage();
STORE whole INTO '$out/whole';
some = FOREACH whole GENERATE $3, (long)$4 + 1, $11;
STORE some INTO '$out/some';
