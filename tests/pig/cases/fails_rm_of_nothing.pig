rm $out/absent
