"""HBaseStorage: ordinary HBase tables, through the Thrift gateway."""
