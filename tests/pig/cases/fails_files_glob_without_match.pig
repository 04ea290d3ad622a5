a = LOAD '$data/files/logs/{1,2}*9';
STORE a INTO '$out/a';
