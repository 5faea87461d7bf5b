"""Listing folders, list files and tables; decoding images; views of them."""
