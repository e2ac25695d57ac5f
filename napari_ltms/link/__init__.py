"""Link: instances become tracklets, and one assignment over the shot joins those into tracks."""
