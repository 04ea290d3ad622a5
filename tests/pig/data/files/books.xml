<?xml version="1.0"?>
<books>
  <book id="1"><title>One &amp; two</title></book><book>second</book>
  <book id="3"
     lang="en">split tag</book>
  <book id="4">
    <title>Four</title>
    <book>inner</book>
  </book >
  <book id="5"/>
  <bookmark>no</bookmark><bookend/>
  <book href="a/b">six</book>
  <book>never closed
