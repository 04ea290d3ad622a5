result = LOAD '$data/absent';
STORE result INTO '$out/result';
