from django.urls import include, path

from support_agent.demo import views

urlpatterns = [
    path("", views.show_start_page),
    path("demo/customer/", views.sign_in_as_customer, name="demo-customer"),
    path("demo/staff/", views.sign_in_as_staff, name="demo-staff"),
    path("", include("support_agent.urls")),
]
