a = LOAD '$data/files/objects.json' USING JsonLoader();
STORE a INTO '$out/a';
